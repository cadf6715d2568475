"""What treerules uses of other libraries beyond their documented names. Each fails here if it changes."""

import subprocess
import sys

import numpy as np
import pytest

from treerules.parallel import _compile


def test_numba_can_leave_out_reference_counting():
    def allocating():
        return np.empty(3)

    with pytest.raises(Exception, match=r"NRT|nrt|Only accept returning"):
        _compile(allocating, _nrt=False)()


def test_onnx_messages_load_without_the_package_and_are_its_own():
    script = (
        "import sys; from treerules.export.onnx.messages import pb; assert 'onnx' not in sys.modules; "
        "import onnx; assert pb.ModelProto is onnx.ModelProto"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.full
def test_spark_names_the_python_of_its_local_workers(spark):
    assert isinstance(spark.sparkContext.pythonExec, str)
