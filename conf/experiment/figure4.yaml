# @package _global_
hydra:
  sweeper:
    params:
      method: itemknn,bpr,eals,gmf,mlp,neumf
      model.factors: 8,16,32,64

report:
  title: "Figure 4: accuracy by factors"
  kind: lines
  x: model.factors
  published: figure4
