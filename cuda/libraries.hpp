// Whether the installed cuDNN goes with this build. One that does not would abort the process.
#pragma once

#include <string>

namespace mantissa::cuda {

/// Call this before anything else of cuDNN's. Throws, with the cause and the remedy.
void check_cudnn_installation();

/// Why it cannot serve a GPU, and the remedy; or nothing. `architecture` is 75 for sm_75.
std::string why_cudnn_lacks(int architecture);

/// Whether this cuDNN's fused attention is used.
bool has_cudnn_attention();

}  // namespace mantissa::cuda
