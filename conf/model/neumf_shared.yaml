# Equation 11 of the paper: both branches read one embedding.
name: neumf_shared
architecture: SharedNeuMF
factors: 32
