# @package _global_
# What the paper leaves open, tuned on the validation rows of MovieLens 1M. The other methods build on this.
model:
  gmf_output: learned
trainer:
  batch_size: 1024
  lr: 0.002
