# @package _global_
hydra:
  sweeper:
    params:
      method: mlp
      model.factors: 8,16,32,64
      model.depth: 0,1,2,3,4

report:
  title: "Tables 3 and 4: MLP by depth"
  kind: table
  rows: model.factors
  columns: model.depth
  published: table3_4
