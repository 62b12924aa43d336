# @package _global_
# The tutorials' MLP: one hidden layer, with batch norm after its ReLU.
defaults:
  - override /model: mlp

model:
  layers: [32, 16]
  batch_norm: true
trainer:
  min_steps: 0
