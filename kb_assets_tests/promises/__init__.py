"""An independent check of the README's promises, over random histories.

| file | job |
|---|---|
| sentences.py | writes unique sentences, and finds them again in anything |
| world.py | the sources and kb.yaml, as they really are |
| moves.py | what can happen to the world |
| commands.py | what an operator can run |
| oracle.py | who may read each sentence, which were purged, and why one may be missing |
| doors.py | every way in which text leaves the product |
| checks.py | compares what the doors show with what the oracle knows |
| terminal.py | runs `kb` in this process, two commands at once if need be |
| history.py | plays a seed: moves, a command, a look through every door, and again |

The oracle and the checks import nothing from kb_assets. They follow from the promises, not from the code.
`python -m benchmarks.promises` plays many histories, or replays one.
"""
