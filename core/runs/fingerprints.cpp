#include "core/runs/fingerprints.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/checksum.hpp"
#include "core/base/error.hpp"

namespace mantissa {
namespace {

[[noreturn]] void refuse_changed(const std::string& what, const RunRecord& begun) {
  throw InputError(fmt::format(
      "{} has changed since {} was started, so going on would mix two experiments. Put it back as "
      "it was, or start again in a new folder.",
      what, begun.folder.string()));
}

[[noreturn]] void refuse_changed_data(const RunRecord& begun) {
  const Settings& settings = begun.settings;
  refuse_changed(fmt::format("The data in {}{}", settings.data,
                             settings.labels.empty() ? "" : " or " + settings.labels),
                 begun);
}

/// Runs of earlier releases have no fingerprints.
bool fingerprints_differ(const std::string& saved, const std::string& fresh) {
  return !saved.empty() && saved != fresh;
}

}  // namespace

std::string weights_fingerprint(const Settings& settings) {
  return settings.weights.empty() ? "" : fingerprint_of_file(settings.weights);
}

void require_same_data(const RunRecord& begun, const RunRecord& fresh) {
  if (fingerprints_differ(begun.data.fingerprint, fresh.data.fingerprint) ||
      fresh.steps_per_epoch != begun.steps_per_epoch || fresh.parameters != begun.parameters) {
    refuse_changed_data(begun);
  }
}

void require_same_weights(const RunRecord& begun) {
  if (fingerprints_differ(begun.weights_fingerprint, weights_fingerprint(begun.settings)))
    refuse_changed("The file of initial weights " + begun.settings.weights, begun);
}

void require_same_inputs(std::span<const RunRecord> earlier, const RunRecord& fresh) {
  const auto same_data = std::find_if(earlier.begin(), earlier.end(), [&](const RunRecord& run) {
    return run.settings.data_request() == fresh.settings.data_request();
  });
  if (same_data != earlier.end() &&
      fingerprints_differ(same_data->data.fingerprint, fresh.data.fingerprint)) {
    refuse_changed_data(*same_data);
  }
  const auto same_weights = std::find_if(earlier.begin(), earlier.end(), [&](const RunRecord& run) {
    return !run.weights_fingerprint.empty() && run.settings.weights == fresh.settings.weights;
  });
  if (same_weights != earlier.end()) require_same_weights(*same_weights);
}

}  // namespace mantissa
