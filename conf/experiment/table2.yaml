# @package _global_
hydra:
  sweeper:
    params:
      method: neumf,neumf_scratch
      model.factors: 64,32,16,8  # the longest first, so that parallel jobs end together

report:
  title: "Table 2: NeuMF with and without pretraining"
  kind: table
  rows: model.factors
  columns: report.method
  published: table2
