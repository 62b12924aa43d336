# @package _global_
defaults:
  - paper
  - override /model: mlp

report:
  method: MLP
