a: { b: 1, c: [x, y] }
l: [first, second]
