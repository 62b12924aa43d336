name: eals
architecture: ALS
factors: 64
epochs: 12
l2: 10.0
missing_weight: 300.0     # of all items together, for each user
popularity_exponent: 0.25 # items share that weight in proportion to popularity to this power
