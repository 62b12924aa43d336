# @package _global_
hydra:
  sweeper:
    params:
      method: pop

report:
  title: "Table 1: the data"
  kind: data
  published: table1
