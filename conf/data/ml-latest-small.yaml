# MovieLens Latest Small from GroupLens, with titles. Downloaded unless it is in NCF_DATA_DIR/ml-latest-small.
defaults:
  - ml-100k
  - _self_

name: ml-latest-small
