// An allocation's folder on the shared file system:
//
//   in.0/ in.1/ ...   orders. Each relay starts an inbox of its own, so every file has one writer,
//                     even while an old relay lingers behind a dead link.
//   out/              the runner's records. Making this folder is the claim.
//   claim.JOB/        the claim on a hold's further job, until the gateway has stored its end
//   scratch/          the running job's libraries and sources
#pragma once

#include "schema/link.hpp"

namespace gpurun {

enum class Claim { won, taken, no_folder };

class AllocationFolder {
 public:
  explicit AllocationFolder(Path path) : m_path(std::move(path)) {}

  const Path& path() const { return m_path; }
  std::string name() const { return m_path.filename(); }
  SiteLayout site() const { return SiteLayout::around(m_path); }
  Path records() const { return m_path / "out"; }
  Path blob(const Blob& wanted) const { return site().blobs() / wanted.sha256; }
  /// For what one job needs beside its own folder; emptied before the next.
  Path scratch() const { return m_path / "scratch"; }

  /// On the allocation, or on one job of it. One caller ever wins: the file server decides, so no
  /// cache can fool it.
  Claim claim(const std::optional<std::string>& job = {}) const;
  /// Claims it so that no runner can. True also if a relay has done so before.
  bool withdraw(const std::optional<std::string>& job = {}) const;
  /// For a job that will never be withdrawn.
  void drop_claim(const std::string& job) const;

  /// The end of what the scheduler and the batch script have printed.
  std::string log() const;

  Path new_inbox() const;
  /// The oldest inbox after `current` that has a frame in it.
  std::optional<Path> inbox_after(const std::optional<Path>& current) const;

  void remove() const;

 private:
  Path claim_on(const std::optional<std::string>& job) const;
  /// Oldest first.
  std::vector<Path> inboxes() const;

  Path m_path;
};

}  // namespace gpurun
