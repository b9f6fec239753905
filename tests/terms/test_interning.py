from weakref import ref

from verirules.terms import graph as g


def test_terms_in_use_stay_one_object_and_the_others_are_freed():
    def chain(name):
        term = g.var(name, 8)
        for _ in range(100):
            term = g.node("not", 8, (term,))
        return term

    kept, leaf = chain("kept"), ref(g.var("dropped", 8))
    chain("dropped")
    for number in range(g._INTERNED._limit):
        g.node("const", 40, (), number)
    assert chain("kept") is kept
    assert leaf() is None
