import re

import pandas as pd

import fdacore


def page_of(lab):
    """Its markup, and its text."""
    markup = (lab.out / "report.html").read_text(encoding="utf-8")
    return markup, " ".join(re.sub(r"<[^>]*>", " ", markup.partition("<main>")[2]).split())


def test_the_page_shows_what_the_tables_hold(lab, curves_file, tmp_path):
    five = fdacore.CurveClusterer(5, view="raw", method="kmeans")
    five.fit(fdacore.read(curves_file("five.csv", groups=5))).save(tmp_path / "five.nc")
    lab.update("--model", tmp_path / "five.nc")
    assert "No batch has been assigned yet" in page_of(lab)[1]
    names = [f"<b>{number}.csv" for number in range(9)]
    for seed, name in enumerate(names):
        lab.drop(name, n=5, groups=5, seed=seed + 1)
    lab.update()
    lab.drop(names[0], n=6, groups=5, seed=50)
    lab.update()
    markup, text = page_of(lab)
    assert "Curves 46 " in text and " more" not in text and "<b>0" not in markup
    assert all(f"&lt;b&gt;{number}.csv assigned" in text for number in range(9))
    assert "too few usable curves to be tested" in text and "not tested" in text

    lab.command("retrain", "--k", 2)
    assert "Other versions assigned 46 of the curves" in page_of(lab)[1]
    lab.command("reprocess")
    markup, text = page_of(lab)
    listed = text.partition("Cluster Curves Share")[2].partition("Over time")[0]
    sizes = {int(cluster): int(n) for cluster, n in re.findall(r"(\d+) (\d+) \d+%", listed)}
    assert sizes == lab.table()["cluster"].value_counts().to_dict() and len(sizes) == 2
    links = set(re.findall(r'<a href="([^"]+)"', markup))
    assert {"assignments.csv", "history.csv", "files.csv", "models/v2/report.html"} <= links
    assert all((lab.out / link).is_file() for link in links)


def test_many_novel_curves_are_pointed_out(running_lab, capsys):
    file = running_lab.drop("a.csv", n=8)
    table = pd.read_csv(file, index_col=[0, 1])
    table.iloc[:2] += 5
    table.to_csv(file)
    running_lab.update()
    assert "25% of the new curves are novel" in capsys.readouterr().out
    assert "25% of the curves are novel" in page_of(running_lab)[1]
