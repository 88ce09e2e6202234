"""What `stowage kube` does with fractions of GPUs."""

import unittest

from cluster import ClusterTest, eventually, node, pod

FGD = "alibabacloud.com/"


def sharing(name, annotations):
    made = pod(name, 0)
    made["metadata"]["annotations"] = annotations
    return made


class SharedGpus(ClusterTest):
    def test_the_bind_records_the_card_and_a_restart_reads_it(self):
        def card_of(name):
            return self.pod(name)["metadata"]["annotations"][FGD + "gpu-index"]

        with_gpus = node("a")
        with_gpus["status"]["allocatable"][FGD + "gpu-count"] = "2"
        share = {FGD + "gpu-count": "1", FGD + "gpu-milli": "600"}
        self.create(with_gpus, sharing("p", share), sharing("q", share), sharing("kai", {"gpu-fraction": "0.1"}))
        first = self.start("--gpu-policy=fgd")
        self.wait_until_bound(2)
        by_card = {card_of(name): name for name in "pq"}
        self.assertEqual(sorted(by_card), ["0", "1"])
        self.wait_for_message("kai", "Unsupported: the pod needs a share of a GPU")
        first.stop()

        self.start("--gpu-policy=fgd")
        self.create(sharing("r", share))
        self.wait_for_message("r", "had too few GPUs with room for the pod")
        self.delete(by_card["0"])
        eventually(self.nodes_by_pod, lambda bound: "r" in bound)
        self.assertEqual(card_of("r"), "0")


if __name__ == "__main__":
    unittest.main()
