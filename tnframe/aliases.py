"""Methods that have two names, either of which a subclass may override."""


def share_overrides(cls: type, **old_names: str) -> None:
    """Bind each method and its older name to whichever of the two was defined last.

    Call it in ``__init_subclass__``, with the present name as the keyword.
    """
    for name, old in old_names.items():
        own = next(vars(each) for each in cls.__mro__ if {name, old} & vars(each).keys())
        for absent in {name, old} - own.keys():
            setattr(cls, absent, own[old if absent == name else name])
