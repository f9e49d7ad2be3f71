gpurun_sources(sources .)
gpurun_library(gpurun_schema ${sources})
set_source_files_properties(format.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)
# By bare name, so that the agent's static link takes the archive.
target_link_libraries(gpurun_schema PRIVATE zstd)
