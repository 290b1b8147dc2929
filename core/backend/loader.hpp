// Finds and opens the back-end module for a device.
#pragma once

#include <memory>
#include <string_view>

#include "core/backend/backend.hpp"

namespace mantissa {

/// `device` is as `--device` takes it; zero threads means all usable cores.
std::unique_ptr<Backend> open_backend(std::string_view device, int threads);

}  // namespace mantissa
