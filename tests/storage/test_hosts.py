"""A study on hosts that share only Postgres, Redis and an S3 bucket."""

import io
import shutil

import pyarrow.parquet as pq

from tests.support.deployments import as_jsonl, environment, human_rows, lab, tiny_spec

CACHE_BYTES = 20_000


def test_a_study_completes_on_workers_that_share_no_folder(tmp_path, model_root, postgres, redis, s3):
    root = s3.new_root()
    settings = {"ACCGAP_ARTIFACT_URL": root, "ACCGAP_CACHE_BYTES": CACHE_BYTES, **s3.env}
    with lab(environment(tmp_path / "api", model_root, **settings), postgres, redis, lanes=()) as service:
        for lane in ("light", "compute"):
            service.start("worker", "--lane", lane, "--name", lane, ACCGAP_HOME=tmp_path / lane)
        corpus = service.upload(as_jsonl(human_rows(150)))
        experiment = service.submit(tiny_spec(model_root, corpus, ensembles=["weight-avg"]))
        service.finish(experiment)

        jobs = service.jobs(experiment)
        assert {(job["worker"], job["attempt"]) for job in jobs} == {("light", 1), ("compute", 1)}
        assert len({file.rpartition("/")[0] for file in s3.files.find(root)}) == len(jobs) + 1
        assert not list(tmp_path.glob("*/artifacts"))
        for host in ("api", "light", "compute"):
            assert (
                0 < sum(file.stat().st_size for file in tmp_path.glob(f"{host}/cache/files/*")) <= CACHE_BYTES
            )

        results = service.get(f"/experiments/{experiment}/results").json()
        accuracy = results["domains"]["salad"]["acc_gap"]["accuracy"]
        assert min(accuracy[0][0], accuracy[1][1]) > 0.7
        shutil.rmtree(tmp_path / "api" / "cache")
        texts = pq.read_table(io.BytesIO(service.get(f"/experiments/{experiment}/texts").content))
        assert set(texts["generator"].to_pylist()) == {"human", "a", "b"}

        assert service.http.delete(f"/experiments/{experiment}").status_code == 204
        assert service.http.delete(f"/datasets/{corpus['dataset']}").status_code == 204
        assert s3.files.du(root) == 0
