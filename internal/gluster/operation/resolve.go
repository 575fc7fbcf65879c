package operation

var resolution = Kind{}
