# Plain matrix factorisation. With loss=bpr, this is BPR.
defaults:
  - gmf
  - _self_

name: mf
gmf_output: fixed
bias: false
