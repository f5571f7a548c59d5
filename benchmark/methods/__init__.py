"""The built-in methods, one module each: `from benchmark.methods.tmur import TMUR`."""

from benchmark._paths import shipped

if str(shipped("methods")) not in __path__:
    __path__.append(str(shipped("methods")))
