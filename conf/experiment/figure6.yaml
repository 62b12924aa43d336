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
