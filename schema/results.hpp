// The files that a job has made or changed, on their way back.
#pragma once

#include "schema/job.hpp"

namespace gpurun {

struct ListedResult : ResultFile {
  /// Hashes of the local versions that it may replace: the job's input, and earlier deliveries.
  Strings replaces;
};
BOOST_DESCRIBE_STRUCT(ListedResult, (ResultFile), (replaces))

struct FetchedResult : ResultFile {
  std::string sha256;
};
BOOST_DESCRIBE_STRUCT(FetchedResult, (ResultFile), (sha256))

struct ResultList {
  /// Those that have not been fetched in their present state.
  std::vector<ListedResult> files;
  /// The folder holds more than can be listed or fetched, such as symlinks.
  bool has_more = false;
  std::optional<std::string> folder;
  std::optional<std::string> origin;
  Strings outputs;
  std::vector<FetchedResult> fetched;
};
BOOST_DESCRIBE_STRUCT(ResultList, (), (files, has_more, folder, origin, outputs, fetched))

struct ResultRequest {
  std::vector<ResultFile> files;
};
BOOST_DESCRIBE_STRUCT(ResultRequest, (), (files))

/// These are safe on the user's disk.
struct FetchReceipt {
  std::vector<FetchedResult> files;
};
BOOST_DESCRIBE_STRUCT(FetchReceipt, (), (files))

}  // namespace gpurun
