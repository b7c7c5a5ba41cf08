title: Coins
seed: 3
replications: 8
batch_size: 4
population: {use: "coins:tosses", chance: 0.4}
amputation: {use: "coins:lose", rate: 0.3}
analysis: {use: "coins:proportion"}
methods:
  full: {use: "coins:as_given", amputed: false}
  guess: {use: "guessing:guess"}
