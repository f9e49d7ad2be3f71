#include "client/upload.hpp"

#include <numeric>

#include "client/console.hpp"
#include "client/job_narrator.hpp"
#include "client/sent_versions.hpp"
#include "common/transfer/delta_names.hpp"

namespace gpurun {
namespace {

/// An interruption loses one request at most.
constexpr size_t k_request_size = 2 * k_mib;
constexpr int k_most_setbacks = 3;

uint64_t total_size(const BlobSources& sources) {
  return std::transform_reduce(sources.begin(), sources.end(), uint64_t{0}, std::plus(),
                               [](const BlobSource* source) { return source->blob.size; });
}

void show_upload(const Progress& progress) {
  console().set_status("uploading: " + describe(progress));
}

Task<> put_batch(GatewayClient& gateway, const BlobSources& batch) {
  std::string body;
  for (const std::string& bytes : read_all(batch)) {
    const auto size = static_cast<BatchedSize>(bytes.size());
    body.append(reinterpret_cast<const char*>(&size), sizeof size).append(bytes);
  }
  co_await gateway.request("POST", "/v1/blobs", std::move(body));
}

/// Those of `blobs` that the gateway lacks, each with what it has of it, and with its base only if
/// it has that.
Task<std::vector<OutgoingBlob>> ask_gateway(GatewayClient& gateway,
                                            std::vector<OutgoingBlob> blobs) {
  FindBlobs question;
  for (const OutgoingBlob& blob : blobs) {
    question.blobs.push_back(blob.target.blob);
    if (blob.base) {
      question.blobs.push_back(blob.base->blob);
    }
  }
  const auto answer = co_await gateway.post<MissingBlobs>("/v1/blobs/missing", question);
  std::map<std::string, uint64_t> received;
  for (const MissingBlob& missing : answer.blobs) {
    received[missing.blob.sha256] = missing.received;
  }
  std::erase_if(
      blobs, [&](const OutgoingBlob& blob) { return !received.contains(blob.target.blob.sha256); });
  for (OutgoingBlob& blob : blobs) {
    blob.offset = received[blob.target.blob.sha256];
    if (blob.base && received.contains(blob.base->blob.sha256)) {
      blob.base.reset();
    }
  }
  co_return blobs;
}

Task<> send_pieces(GatewayClient& gateway, std::vector<OutgoingBlob> blobs) {
  BlobEncoder encoder(std::move(blobs));
  Progress progress{.total = encoder.total()};
  while (!encoder.done()) {
    show_upload(progress);
    std::string frames;
    const std::function<void()> encode = [&] {
      const uint64_t most = progress.done + k_max_unpacked_request - k_max_stretch;
      while (!encoder.done() && frames.size() < k_request_size && progress.done <= most) {
        const BlobMessage message = encoder.next().value();
        frames += encode_frame(message.frame());
        progress.done += message.progress;
      }
    };
    co_await offload(encode);
    co_await gateway.request("POST", "/v1/blobs/pieces", std::move(frames));
  }
}

}  // namespace

Task<> upload_whole(GatewayClient& gateway, BlobSources sources) {
  Progress progress{.total = total_size(sources)};
  for (const BlobSources& batch : in_batches(sources)) {
    if (batch.size() > 1) {
      show_upload(progress);
      co_await put_batch(gateway, batch);
    } else {
      const std::function<std::string(uint64_t)> read = [&,
                                                         next = batch[0]->reader()](uint64_t done) {
        show_upload({progress.done + done, progress.total});
        return next();
      };
      co_await gateway.put_blob(batch[0]->blob, read);
    }
    progress.done += total_size(batch);
  }
}

Task<> upload_changes(GatewayClient& gateway, const JobSpec& spec, BlobSources sources) {
  const SentVersions versions(gateway.home().state / "sent", delta_names(spec));
  std::vector<OutgoingBlob> blobs;
  const std::function<void()> prepare = [&] { blobs = versions.prepare(sources); };
  co_await offload(prepare);
  for (int setbacks = 0;; ++setbacks) {
    try {
      std::vector<OutgoingBlob> missing = blobs;
      if (setbacks > 0 || total_size(sources) > k_ask_above) {
        missing = co_await ask_gateway(gateway, blobs);
      }
      co_await send_pieces(gateway, std::move(missing));
      break;
    } catch (const Error& error) {
      const bool is_cut = error.problem() == Problem::disconnected;
      if ((!is_cut && error.problem() != Problem::missing_blobs) || setbacks == k_most_setbacks) {
        throw;
      }
      for (OutgoingBlob& blob : blobs) {
        blob.base = is_cut ? blob.base : std::nullopt;  // The base may be what was wrong.
      }
    }
  }
  versions.remember(blobs);
}

}  // namespace gpurun
