hidden: 20
