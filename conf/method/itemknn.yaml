# @package _global_
defaults:
  - override /model: itemknn

report:
  method: ItemKNN
model:
  factors: null  # it has none; this lets a sweep over factors include it
