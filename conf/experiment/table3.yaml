# @package _global_
hydra:
  sweeper:
    params:
      method: mlp
      model.factors: 64,32,16,8  # the longest first, so that parallel jobs end together
      model.depth: 4,3,2,1,0

report:
  title: "Tables 3 and 4: MLP by depth"
  kind: table
  rows: model.factors
  columns: model.depth
  published: table3_4
