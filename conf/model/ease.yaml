name: ease
architecture: EASE
l2: 1320.0  # suits MovieLens 1M (Ferrari Dacrema et al., TOIS 2021); smaller data wants less
