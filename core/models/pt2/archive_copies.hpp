// Finds an archive by its fingerprint. Settings name the user's file, which may have changed or
// gone since, and each run's folder holds a copy.
#pragma once

#include "core/models/pt2/archive.hpp"

namespace mantissa::pt2 {

/// Any thread may call these.
void note_copy(const std::string& fingerprint, const std::filesystem::path& copy);

/// A copy that has been noted, or else the original. Throws `InputError` if all have changed or
/// gone.
Archive find_archive(const std::string& fingerprint, const std::filesystem::path& original);

/// Puts the archive at `target`, unless it is there. Copies share their disk space where they can,
/// but never with the original, which the next export would overwrite in place.
void keep_copy(const std::string& fingerprint, const std::filesystem::path& original,
               const std::filesystem::path& target);

}  // namespace mantissa::pt2
