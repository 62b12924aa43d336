# @package _global_
hydra:
  sweeper:
    params:
      method: pop,itemknn,bpr,eals,neumf

report:
  title: "Figure 5: accuracy by length of list"
  kind: by_k
  published: figure5

model:
  factors: 64
evaluation:
  ks: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]
