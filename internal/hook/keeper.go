package hook

const ready, linkSuffix = "\n", ".link"
