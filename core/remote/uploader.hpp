// Sends a file or a folder to a server, but for what the server has already.
#pragma once

#include "core/remote/link.hpp"

namespace mantissa::remote {

using Ask = std::function<Reply(const Request&)>;

/// Returns its path there, which ends in `name`. `indexing` is told the progress, and may cancel.
/// What was sent before a connection broke is not sent again. Throws `InputError`, and what `ask`
/// does.
std::filesystem::path upload(const std::filesystem::path& path, const std::string& name,
                             const Ask& ask, const Indexing& indexing);

}  // namespace mantissa::remote
