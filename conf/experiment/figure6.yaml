# @package _global_
hydra:
  sweeper:
    params:
      method: gmf,mlp,neumf

report:
  title: "Figure 6: loss and accuracy by epoch"
  kind: curves

model:
  factors: 8
trainer:  # fifty epochs of each, at the constant rate that the paper's curves have
  epochs: 50
  lr: 0.002
  schedule: constant
  refit: false
  stages:
    gmf: {epochs: 50}
    mlp: {epochs: 50}
    finetune: {epochs: 50}
