// Writes the files that a job returns into the user's folder, losing nothing that is there.
#pragma once

#include <set>

#include "common/fd.hpp"
#include "common/sha256.hpp"

namespace gpurun {

enum class Arrival { created, replaced, identical, kept_beside, refused };

struct Delivered {
  Arrival arrival = Arrival::refused;
  /// Where the content now is, below the folder; if refused, where it was meant to go.
  std::string path;
  /// Of the returned content; empty if refused.
  std::string sha256;
  /// Why it was refused, or kept beside.
  std::string reason;
};

/// Takes one file at a time. A file that is begun and not committed leaves no trace but its folder.
class Delivery {
 public:
  /// `job` is the id, for names such as `results.job12.csv`.
  Delivery(Path folder, std::string job);
  Delivery(const Delivery&) = delete;
  Delivery& operator=(const Delivery&) = delete;
  ~Delivery();

  /// A local file is replaced only if its SHA-256 is among `replaceable`: the version that the job
  /// started from, and those that it has delivered before. False if the file is refused already:
  /// its bytes can then be skipped, and commit() says why.
  bool begin(const ResultFile& file, Strings replaceable);
  /// Throws if the disk is full.
  void write(std::string_view bytes);
  /// Refuses a file that got fewer bytes than its listed size.
  Delivered commit();
  /// Drops the file that was begun.
  void abandon();
  /// Makes all that was committed durable. Call it before the cluster's copy is deleted.
  void finish();

 private:
  struct Incoming;

  Path m_folder;
  std::string m_job;
  Fd m_root;
  std::unique_ptr<Incoming> m_incoming;
  /// Delivered files, and the folders above them.
  std::set<std::string> m_unsynced;
};

/// For --out. A pattern without a slash matches at any depth, and a folder matches what is in it.
/// With no patterns, all paths match.
bool matches_outputs(std::string_view path, const Strings& patterns);

}  // namespace gpurun
