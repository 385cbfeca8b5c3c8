"""Prints the keys and the open uploads under a prefix of the tests' bucket."""

import os
import sys

import botocore.session

prefix = sys.argv[1]
s3 = botocore.session.Session().create_client(
    "s3", region_name="us-east-1", endpoint_url=os.environ["CLUSTER_S3"]
)
for entry in s3.list_objects_v2(Bucket="bucket", Prefix=prefix).get("Contents", []):
    if entry["Key"] != prefix:
        print(entry["Key"].removeprefix(prefix))
for entry in s3.list_multipart_uploads(Bucket="bucket").get("Uploads", []):
    if entry["Key"].startswith(prefix):
        print("open:", entry["Key"].removeprefix(prefix))
