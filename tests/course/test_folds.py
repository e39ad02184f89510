import polars as pl

from passcast.course.folds import deal, shuffled


def test_the_order_depends_on_the_ids_and_the_seed_alone():
    ids = pl.Series(list("abcdefg"))
    assert shuffled(ids, 0) == shuffled(pl.concat([ids.reverse(), ids]), 0) != shuffled(ids, 1)


def test_each_id_is_dealt_once_and_no_fold_is_empty():
    ids = pl.Series(list("abcde"))
    folds = deal(ids, 3)
    assert [len(fold) for fold in folds] == [2, 2, 1]
    assert sorted(one for fold in folds for one in fold) == list("abcde")
    assert len(deal(ids, 9)) == 5
