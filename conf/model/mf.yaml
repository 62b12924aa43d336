# Plain matrix factorisation. With loss=bpr, this is BPR.
defaults:
  - gmf
  - _self_

name: mf
learn_h: false
bias: false
