# @package _global_
hydra:
  sweeper:
    params:
      method: neumf,neumf_scratch
      model.factors: 8,16,32,64

report:
  title: "Table 2: NeuMF with and without pretraining"
  kind: table
  rows: model.factors
  columns: report.method
  published: table2
