# @package _global_
hydra:
  sweeper:
    params:
      method: bpr,gmf,mlp,neumf
      trainer.negatives: 1,2,3,4,5,6,7,8,9,10

report:
  title: "Figure 7: accuracy by number of negatives"
  kind: lines
  x: trainer.negatives
  published: figure7

model:
  factors: 16
