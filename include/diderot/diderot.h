/** libdiderot-jit: compiles and runs Diderot programs at run time. */
#ifndef DIDEROT_DIDEROT_H
#define DIDEROT_DIDEROT_H

/** The result of a fallible call. After a failure, diderot_error_message() names the cause. */
typedef enum diderot_status {
    DIDEROT_OK = 0,
    DIDEROT_ERR_ARGUMENT = 1, /**< A bad argument or option. */
    DIDEROT_ERR_COMPILE = 2,  /**< The program is wrong. */
    DIDEROT_ERR_INPUT = 3,    /**< An input is unknown, unset or unsuitable. */
    DIDEROT_ERR_FILE = 4,     /**< A file cannot be read or written, or is damaged. */
    DIDEROT_ERR_STATE = 5,    /**< The call does not suit the world's state. */
    DIDEROT_ERR_RUN = 6,      /**< The program failed while running. */
    DIDEROT_ERR_MEMORY = 7,
    DIDEROT_CANCELLED = 8,
} diderot_status;

#endif
