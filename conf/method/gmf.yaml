# @package _global_
defaults:
  - paper
  - override /model: gmf

report:
  method: GMF
