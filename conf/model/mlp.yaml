kind: mlp
hidden: 20
