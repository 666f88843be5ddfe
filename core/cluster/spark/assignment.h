/* A weir process as one task of a job on Spark. share/spark/tasks.py starts it. */
#pragma once

#include "base/os/parallel.h"
#include "cluster/spark/blocks.h"
#include "cluster/spark/message.h"

/* The first number of a brief. */
enum brief_kind { BRIEF_SPELL, BRIEF_STREAMING };

/* It must not move once it is open. */
struct assignment {
    int in, out;
    struct message_stream stream;
    struct arena arena;
    struct task_id id;
    struct str brief; /* what is left to take of it */

    struct spool **inboxes; /* by the number of the stage that sent to it; or NULL */

    pthread_mutex_t lock; /* of the notes */
    struct buf notes;
    struct buf findings; /* for whoever made the brief */

    atomic_bool *cancel, ending;
    struct background_task watch;
};

/* Read the brief. From now on *cancel is set if the worker goes away. Close it in any case. */
bool assignment_open(struct assignment *assignment, int in, int out, atomic_bool *cancel,
                     struct error *err);
void assignment_close(struct assignment *assignment);

/* Wait for the next message. FLOW_DONE says that there are no more. */
enum flow assignment_next(struct assignment *assignment, struct message *message,
                          struct error *err);

/* From a source's finish: drive the rows that a stage has sent to this task. */
bool step_drive_received(struct step *step, struct assignment *assignment, uint32_t stage,
                         struct error *err);

/* The same for rows that the driver has shipped, as the file `blocks` of an archive. */
bool step_drive_shipped(struct step *step, struct assignment *assignment, const char *archive,
                        struct error *err);

/* A file of an archive that was shipped with the job; NULL where memory runs out. */
const char *assignment_file(struct assignment *assignment, struct str archive, struct str place);

/* Move to the driver's working folder. A worker that lacks it can still read absolute paths. */
bool enter_folder(const char *folder, struct error *err);

/* Keep a note for the report. This suits a listener. */
void assignment_note(void *assignment, const char *text);

/* Send the report. The failure may be of no kind. */
bool assignment_report(struct assignment *assignment, const struct error *failure,
                       struct error *err);

struct report {
    struct task_id id;
    struct error failure;
    struct str notes; /* a text for each */
    struct str findings;
};

/* It points into the content. */
void report_read(struct report *report, struct str content);
