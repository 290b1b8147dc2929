// Text as bytes, for language models.
#pragma once

#include "core/data/dataset.hpp"

namespace mantissa {

bool fortunes_are_installed();

/// `fortunes` where they are installed, and otherwise the generated text.
std::string default_text();

/// `name` is one of those two, or a file. An example is `context` bytes. Throws `InputError`.
DataInfo describe_text(const std::string& name, Index context);

}  // namespace mantissa
