name: neumf
architecture: NeuMF
branches: [gmf, mlp]

# The paper's shape: 8 factors at depth 3 are a GMF of width 8 and the tower 64, 32, 16, 8.
factors: 32
depth: 3
gmf_factors: null  # the GMF's width, in place of factors
layers: null       # the tower, in place of factors and depth; it starts with the width of both embeddings

gmf_output: fixed  # learned: train h, as the paper does; fixed: hold it, so that it cannot undo trainer.l2
bias: true
dropout: 0.0
batch_norm: false

pretrain: true  # train GMF and MLP alone, then fuse and fine-tune them
alpha: 0.5      # GMF's share in the fusion; validation chooses among a list such as [0.3,0.5,0.7]
