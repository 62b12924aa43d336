# @package _global_
defaults:
  - paper
  - override /model: mf
  - override /loss: bpr

report:
  method: BPR
trainer:
  stages:
    mf:
      l2: 0.004
      negatives: 1
