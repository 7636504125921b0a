import pytest

from daicho.coding.repository import Repository
from tests.coding.repositories import commit, git


@pytest.mark.parametrize(
    "origin",
    [
        "git@example.com:acme/shop.git",
        "https://bot:secret@Example.com/acme/shop",
        "ssh://git@example.com:2222/acme/shop.git/",
    ],
)
def test_every_clone_has_the_same_domain_with_no_credential_in_it(repo, origin):
    git(repo, "remote", "add", "origin", origin)
    assert Repository.holding(repo).domain() == "repo:example.com/acme/shop"


def test_with_no_origin_the_domain_is_shared_by_subfolders_work_trees_and_local_clones(repo, tmp_path):
    (repo / "src").mkdir()
    git(repo, "worktree", "add", tmp_path / "linked")
    git(tmp_path, "clone", repo, "clone")
    folders = (repo, repo / "src", tmp_path / "linked", tmp_path / "clone")
    assert {Repository.holding(folder).domain() for folder in folders} == {f"repo:{repo}"}
    assert Repository.holding(tmp_path) is None


def test_drift_says_how_far_and_which_way(repo):
    repository = Repository.holding(repo)
    first, second = repository.commit(), commit(repo)
    assert [repository.drift(same) for same in (second, second[:7], None)] == [None] * 3
    assert "1 commit ahead" in repository.drift(first)
    git(repo, "checkout", first)
    commit(repo), commit(repo)
    assert "2 commits ahead and 1 commit behind" in repository.drift(second)
    assert "does not have" in repository.drift("f" * 40)
    assert "not a hash" in repository.drift("--output=x")


def test_a_repository_with_no_commit_has_a_branch_and_no_drift(tmp_path):
    git(tmp_path, "init", "-b", "main")
    repository = Repository.holding(tmp_path)
    assert (repository.commit(), repository.branch(), repository.drift("f" * 40)) == (None, "main", None)
