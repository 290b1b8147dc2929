// Gives a job the paths that its model, weights and data have on a server.
#pragma once

#include "core/remote/path_map.hpp"
#include "core/remote/uploader.hpp"

namespace mantissa::remote {

/// What exists on this machine is sent, and noted in `paths`. Any other path, and `HOST:PATH`, is
/// one on the server. Throws as `upload` does.
JobRequest with_inputs_sent(JobRequest job, PathMap& paths, const Ask& ask,
                            const Indexing& indexing);

/// Sends again what an earlier job was sent, if the server has lost it and this machine has not.
void restore_inputs(const PathMap& paths, const Ask& ask, const Indexing& indexing);

}  // namespace mantissa::remote
