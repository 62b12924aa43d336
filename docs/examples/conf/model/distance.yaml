name: distance
architecture: distance.Distance
factors: 16
